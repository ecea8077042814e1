"""Best-first proof-number search (Allis, 1994), by one worker or by several.

A worker claims the most-proving leaf, searches it depth-first for `split_threshold` nodes, and
gives it children if that did not solve it. With a threshold of 0 this is the textbook algorithm.
A claimed leaf counts as won or lost, whichever is likelier, which sends the other workers to what
will be needed next (Pawlewicz and Hayward, 2013). The nodes below a solved one are used again.
"""

from typing import NamedTuple

import numpy as np

from algorithms.solvers import dfpn
from algorithms.solvers.atomics import read_in_order, swap_if, write_last
from algorithms.solvers.dfpn import Stack
from algorithms.solvers.expansion import Question
from algorithms.solvers.proof import CHILDREN, INFINITE, PENDING, combine
from algorithms.solvers.table import look_up, question_key
from uttt_env.games.operations import play
from uttt_env.kernels.compiler import Array, Record, inline, kernel
from uttt_env.kernels.intrinsics import copy_of
from uttt_env.ultimate.rules import CELLS

_ROOT = _NONE = 0  # the root is nobody's child or sibling
_LOCK_ATTEMPTS = 10_000  # after which its holder is probably not running
_SHARING_PERIOD = 8  # in jobs: how often a path's unsolved nodes go into the table

NODE = np.dtype(
    [
        ("phi", np.uint32),
        ("delta", np.uint32),
        ("first_child", np.uint32),
        ("sibling", np.uint32),
        ("workers", np.uint16),  # at work below it
        ("action", np.uint8),
    ],
    align=True,
)
STATUS = np.dtype(
    [
        ("lock", np.uint32, (1,)),
        ("used", np.int64),  # nodes from here on have never been used
        ("spare", np.int64),  # a list of siblings, whose descendants are spare too
        ("is_full", np.bool_),
    ],
    align=True,
)
JOB = np.dtype(
    [
        ("length", np.int64),  # 0 while the worker has no job
        ("path", np.uint32, (CELLS + 1,)),  # from the root to the leaf
        ("is_done", np.bool_),
        ("reports", np.int64),
        ("gathered", CHILDREN),
    ],
    align=True,
)


class Tree(NamedTuple):
    status: Array  # [1]
    nodes: Array
    position: Array  # [1]: the root's
    split_threshold: int
    is_shared: bool


def new_nodes(size: int) -> Array:
    return np.zeros(min(size // NODE.itemsize, 2**32), NODE)


def reset_trees(nodes: Array, record: Array, split_threshold: int, is_shared: bool) -> Tree:
    nodes[_ROOT] = 1, 1, _NONE, _NONE, 0, 0
    return Tree(np.array([(0, 1, _NONE, False)], STATUS), nodes, record, split_threshold, is_shared)


@kernel
def work(tree: Tree, jobs: Array, stack: Stack, question: Question, nodes: int) -> bool:
    """Expand about `nodes` positions. Returns False at once if there is nothing to do for now."""
    job, status = jobs[0], stack.status[0]
    stop = status.nodes + nodes
    while status.nodes < stop:
        if job.length and not job.is_done:
            job.is_done = dfpn.advance(stack, question, stop - status.nodes)
            continue
        if not _lock(tree.status[0]):
            return False
        if job.length:
            _report(tree, job, stack, question)
        _claim(tree, job, stack, question)
        write_last(tree.status[0].lock, 0)
        if not job.length:
            return False
        if not job.is_done:
            dfpn.begin(stack, question, tree.split_threshold)
    return True


@kernel
def read_root(tree: Tree, children: Array) -> None:
    _gather(tree.nodes, _ROOT, children[0])


@inline
def _is_solved(node: Record) -> bool:
    return max(node.phi, node.delta) == INFINITE


@inline
def _lock(status: Record) -> bool:
    for _ in range(_LOCK_ATTEMPTS):
        if not read_in_order(status.lock) and swap_if(status.lock, 0, 1):
            return True
    return False


@inline
def _claim(tree: Tree, job: Record, stack: Stack, question: Question) -> None:
    """Make the most-proving leaf the job, unless the root is solved or expected to be."""
    nodes, index = tree.nodes, np.uint32(_ROOT)
    job.length, job.is_done = 0, False
    if not nodes[index].phi or not nodes[index].delta or tree.status[0].is_full:
        return
    stack.positions[0] = tree.position[0]
    while True:
        node = nodes[index]
        node.workers += 1
        job.path[job.length] = index
        job.length += 1
        if index != _ROOT and len(question.table):
            low, high = question_key(stack.positions[0], question.attacker)
            phi, delta = look_up(question.table, low, high)
            if max(phi, delta) == INFINITE:  # it was solved by another order of moves
                node.phi, node.delta, job.is_done = phi, delta, True
                _back_up(nodes, job)
                return
        if node.first_child == _NONE:
            break
        index = node.first_child
        while nodes[index].delta != node.phi:
            index = nodes[index].sibling
        play(stack.positions[0], nodes[index].action)
    if tree.is_shared:
        node.phi, node.delta = (0, PENDING) if node.phi < node.delta else (PENDING, 0)
        _back_up(nodes, job)


@inline
def _report(tree: Tree, job: Record, stack: Stack, question: Question) -> None:
    nodes, found = tree.nodes, stack.children[0]
    leaf = nodes[job.path[job.length - 1]]
    if not _is_solved(leaf):
        leaf.phi, leaf.delta, _ = combine(found)
        if not _is_solved(leaf) or job.length == 1:
            _split(tree, leaf, found)
        _back_up(nodes, job)

    job.reports += 1
    position, work = copy_of(tree.position[0]), stack.status[0].nodes - stack.frames[0].nodes_before
    for level in range(job.length):
        node = nodes[job.path[level]]
        node.workers -= 1
        if level:
            play(position, node.action)
        if _is_solved(node):
            dfpn.remember(question, position, node.phi, node.delta, work)
            if level and not node.workers:
                _release(tree, node.first_child)
                node.first_child = _NONE
        elif node.phi and node.delta and job.reports % _SHARING_PERIOD == 0:
            dfpn.remember(question, position, node.phi, node.delta, work * _SHARING_PERIOD)


@inline
def _back_up(nodes: Array, job: Record) -> None:
    for level in range(job.length - 2, -1, -1):
        node = nodes[job.path[level]]
        _gather(nodes, job.path[level], job.gathered)
        phi, delta, _ = combine(job.gathered)
        if _is_solved(node) or (phi == node.phi and delta == node.delta):
            break
        node.phi, node.delta = phi, delta


@inline
def _gather(nodes: Array, parent: int, children: Record) -> None:
    count, index = 0, nodes[parent].first_child
    while index != _NONE:
        child = nodes[index]
        children.actions[count] = child.action
        children.phi[count], children.delta[count] = child.phi, child.delta
        count, index = count + 1, child.sibling
    children.count = count


@inline
def _split(tree: Tree, leaf: Record, children: Record) -> None:
    first = _NONE
    for move in range(children.count - 1, -1, -1):
        index = _allocate(tree)
        if index == _NONE:
            tree.status[0].is_full = True
            return
        child = tree.nodes[index]
        child.phi, child.delta = children.phi[move], children.delta[move]
        child.action, child.workers = children.actions[move], 0
        child.first_child, child.sibling, first = _NONE, first, index
    leaf.first_child = first


@inline
def _allocate(tree: Tree) -> int:
    status = tree.status[0]
    index = status.spare
    if index != _NONE:
        status.spare = tree.nodes[index].sibling
        _release(tree, tree.nodes[index].first_child)
    elif status.used < len(tree.nodes):
        index = status.used
        status.used += 1
    return index


@inline
def _release(tree: Tree, first: int) -> None:
    """Put a list of siblings at the head of the spare ones."""
    if first != _NONE:
        last = first
        while tree.nodes[last].sibling != _NONE:
            last = tree.nodes[last].sibling
        tree.nodes[last].sibling, tree.status[0].spare = tree.status[0].spare, first
