// Moves the focus among the document's words and cells with the arrow keys.

const DIRECTIONS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
// Leaving a line costs more than going far along it; leaving a column, less than skipping a line.
const [OFF_LINE, OFF_COLUMN] = [20, 0.2];

function centreOf(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2, height };
}

// Without a key it goes to what is nearest to the mark. False if the key is none of its own.
export function moveAmongPickable(stage, { key, target }) {
  if (key && !(key in DIRECTIONS)) return false;
  const from = key && target.matches("[data-text]") && target;
  const origin = centreOf(from || stage.querySelector("mark, .marked") || stage);
  const [right, down] = from ? DIRECTIONS[key] : [0, 0];
  let [best, lowest] = [undefined, Infinity];
  for (const other of stage.querySelectorAll("[data-text]")) {
    const centre = centreOf(other);
    const [across, below] = [centre.x - origin.x, centre.y - origin.y];
    const isAhead = !from || across * right > 1 || below * down > origin.height / 2;
    const cost = down
      ? Math.abs(below) + OFF_COLUMN * Math.abs(across)
      : Math.abs(across) + OFF_LINE * Math.abs(below);
    if (isAhead && cost < lowest) [best, lowest] = [other, cost];
  }
  best?.focus();
  return true;
}
