"""The WebSocket bridge: clients for the course backend, and a server that can stand in for it."""

from uttt_env.bridge.client.mirror import ReplayWrapper
from uttt_env.bridge.course import choose_move, state_of
from uttt_env.bridge.server.server import Server

__all__ = ["ReplayWrapper", "Server", "choose_move", "state_of"]
