// A socket to the server that opens itself again whenever it closes.

const RETRY_DELAY = 1000; // ms
const TOO_MANY = 1013;

export class Connection {
  #socket;

  // `onClose` is given a sentence for the user.
  constructor(path, { onOpen = () => {}, onMessage, onClose }) {
    const connect = () => {
      this.#socket = new WebSocket(new URL(path, location.href.replace("http", "ws")));
      this.#socket.onopen = onOpen;
      this.#socket.onmessage = ({ data }) => onMessage(JSON.parse(data));
      this.#socket.onclose = ({ code }) => {
        setTimeout(connect, RETRY_DELAY);
        onClose(`${code === TOO_MANY ? "The server is full" : "No connection"}. Trying again…`);
      };
    };
    connect();
  }

  send(message) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }
}
