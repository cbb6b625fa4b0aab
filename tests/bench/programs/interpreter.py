"""interpreter.py ROUNDS: a mix of the standard library's work, for the interpreter to do."""
import ast
import difflib
import json
import re
import sys
import textwrap

with open(textwrap.__file__) as file:
    SOURCE = file.read()


def tree(depth):
    return {"leaf": depth} if not depth else {str(i): tree(depth - 1) for i in range(3)}


def one_round():
    json.loads(json.dumps(tree(5), indent=1))
    words = sorted(re.findall(r"\w+", SOURCE), key=str.lower)
    textwrap.wrap(" ".join(words), 60)
    difflib.SequenceMatcher(None, words[:400], words[100:500]).ratio()
    compile(ast.unparse(ast.parse(SOURCE)), "source", "exec")


for _ in range(int(sys.argv[1])):
    one_round()
