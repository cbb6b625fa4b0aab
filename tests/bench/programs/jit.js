// jit.js ROUNDS: JIT code, with the runtime's native code between its frames.
function tree(depth) {
  return depth ? { left: tree(depth - 1), right: tree(depth - 1) } : { name: `leaf ${Math.random()}` };
}

function leaves(node, found) {
  if (node.name) found.push(node.name);
  else [node.left, node.right].forEach((child) => leaves(child, found));
  return found;
}

for (let round = 0; round < Number(process.argv[2]); round++) {
  const names = leaves(JSON.parse(JSON.stringify(tree(11))), []);
  names.sort((a, b) => a.localeCompare(b));
  new Map(names.map((name) => [name.replace(/\d{3}/g, (digits) => digits.length), name]));
}
