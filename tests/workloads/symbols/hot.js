// Spends its time in one function. Prints its pid.
function hotLoop(value) {
  for (let i = 0; i < 1000000; i++) value = (Math.imul(value, 1103515245) + i) | 0;
  return value;
}

const start = process.cpuUsage();
for (let value = 1; process.cpuUsage(start).user < 500000; ) value = hotLoop(value);
process.stdout.write(`${process.pid}`);
