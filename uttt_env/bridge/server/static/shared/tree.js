// A game with its variations. Each node is a position, and its first child continues its line.

export class Node {
  children = [];

  constructor(parent = null, move = null) {
    Object.assign(this, { parent, move, ply: parent ? parent.ply + 1 : 0 });
  }

  // Who is to move here: 0 for X, 1 for O.
  get player() {
    return "XO".indexOf(this.position[0]);
  }

  // The node after `move`, which is added if it is new.
  child(move) {
    const known = this.children.find((child) => child.move === move);
    return known ?? this.children[this.children.push(new Node(this, move)) - 1];
  }

  // The nodes from the first move up to this one.
  path() {
    return this.parent ? [...this.parent.path(), this] : [];
  }

  moves() {
    return this.path().map(({ move }) => move);
  }

  // This node, and those that follow it to the end of its line.
  line() {
    return [this, ...(this.children[0]?.line() ?? [])];
  }

  // This node and all below it, each before its children.
  all() {
    return [this, ...this.children.flatMap((child) => child.all())];
  }

  // The variations that branch off in place of this move.
  alternatives() {
    return this.parent.children[0] === this ? this.parent.children.slice(1) : [];
  }

  isOnMainLine() {
    return this.path().every((node) => node.parent.children[0] === node);
  }

  promote() {
    for (const node of this.path()) {
      node.remove();
      node.parent.children.unshift(node);
    }
  }

  remove() {
    this.parent.children = this.parent.children.filter((child) => child !== this);
  }
}
