// Return against alignment, with each point named where its name covers nothing else.

const MARGIN = {left: 42, right: 12, top: 12, bottom: 38}, LETTER = 7.2, LINE = 13;

function mark(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// The nearest free box, going outwards from the point. It becomes one of those that are `taken`.
function freePlace({x, y, text}, taken, width, height) {
  const size = LETTER * text.length;
  const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  for (let distance = 7; distance < width; distance += 5) {
    for (const turn of [0, 8, 1, 15, 7, 9, 2, 14, 6, 10, 3, 13, 5, 11, 4, 12]) {
      const [across, down] = [Math.cos, Math.sin].map(part => part(turn * Math.PI / 8));
      const anchor = {x: x + distance * across, y: y + distance * down};
      const box = {x: anchor.x - (across < -0.1 ? size : across < 0.1 ? size / 2 : 0), y: anchor.y + (down - 1) * LINE / 2, width: size, height: LINE};
      const inside = box.x > MARGIN.left && box.x + size < width && box.y > 0 && box.y + LINE < height - MARGIN.bottom;
      if (inside && !taken.some(other => overlap(box, other))) return taken.push(box) && {box, anchor};
    }
  }
  return {box: {x, y}, anchor: {x, y}};
}

function tradeoff(rows, width) {
  const height = Math.min(520, Math.max(420, 0.5 * width)), returns = rows.map(row => row[2][1]);
  const [low, high] = [Math.floor(Math.min(0, ...returns)), Math.ceil(Math.max(100, ...returns))];
  const x = value => MARGIN.left + (width - MARGIN.left - MARGIN.right) * value / 100;
  const y = value => MARGIN.top + (height - MARGIN.top - MARGIN.bottom) * (high - value) / (high - low);
  const svg = mark("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Normalized return against alignment. The ranking has the same figures."});
  for (let step = 0; step <= 4; step++) {
    const level = low + step * (high - low) / 4;
    svg.append(
      mark("path", {class: "rule", d: `M${x(0)} ${y(level)}H${x(100)}M${x(25 * step)} ${y(low)}V${y(high)}`}),
      mark("text", {x: x(0) - 6, y: y(level) + 4, "text-anchor": "end"}, Math.round(level)),
      mark("text", {x: x(25 * step), y: y(low) + 16, "text-anchor": "middle"}, 25 * step),
    );
  }
  svg.append(
    mark("text", {x: x(50), y: height - 4, "text-anchor": "middle"}, "alignment"),
    mark("text", {x: -y((low + high) / 2), y: 10, transform: "rotate(-90)", "text-anchor": "middle"}, "normalized return"),
  );
  const points = rows.map(([method, alignment, earned]) => ({...method, x: x(alignment[1]), y: y(earned[1])}));
  const taken = points.map(point => ({x: point.x - 5, y: point.y - 5, width: 10, height: 10}));
  const groups = [...Map.groupBy(points, ({name}) => METHODS.get(name).family ?? METHODS.get(name)).values()];
  for (const [index, members] of groups.entries()) {
    const group = mark("g", {style: `--hue: ${250 + 360 * ((index * 0.382) % 1)}`});
    group.append(mark("polyline", {points: members.toSorted((a, b) => a.y - b.y).map(point => [point.x, point.y]).join(" ")}));
    for (const point of members) {
      const {box, anchor} = freePlace(point, taken, width, height);
      group.append(
        mark("path", {d: `M${point.x} ${point.y}L${anchor.x} ${anchor.y}`}),
        mark("circle", {cx: point.x, cy: point.y, r: 4}),
        mark("text", {x: box.x, y: box.y + 10}, point.text),
      );
    }
    svg.append(group);
  }
  return svg;
}
