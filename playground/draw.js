// The body, and a signal against its asked range, each on a canvas.

const VIEW_HEIGHT = 2.1, GROUND = 0.3;  // metres

// Sharp at any size, and in the colours of the page.
function pen(canvas) {
  const {clientWidth: width, clientHeight: height} = canvas, style = getComputedStyle(canvas);
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(context, {lineCap: "round", lineJoin: "round", font: "12px system-ui, sans-serif"});
  return {context, width, height, colour: name => style.getPropertyValue(`--${name}`)};
}

function line(context, points, colour, width) {
  Object.assign(context, {strokeStyle: colour, lineWidth: width});
  context.beginPath();
  for (const point of points) context.lineTo(...point);
  context.stroke();
}

export function drawBody(canvas, body) {
  const {context, width, height, colour} = pen(canvas), scale = height / VIEW_HEIGHT;
  const pixel = ([x, z]) => [width / 2 + (x - body.x) * scale, height - (z + GROUND) * scale];
  const floor = pixel([0, 0])[1], reach = width / scale / 2;
  context.fillStyle = colour("line");
  context.fillRect(0, floor, width, height);
  context.fillStyle = colour("soft");
  for (let metre = Math.floor(body.x - reach); metre < body.x + reach; metre++) {
    line(context, [pixel([metre, -0.01]), pixel([metre, -0.08])], colour("soft"), 1);
    context.fillText(`${metre} m`, pixel([metre, 0])[0] + 4, floor + 20);
  }
  for (const {ends, radius} of body.capsules.reverse()) {
    line(context, ends.map(pixel), colour("tint"), 2 * radius * scale + 2);
    line(context, ends.map(pixel), colour("accent"), 2 * radius * scale);
  }
}

// `values` end at the right edge, and `steps` of them fill the width.
export function drawSignal(canvas, values, steps, [low, high], [least, most]) {
  const {context, width, height, colour} = pen(canvas), margin = (most - least) / 8;
  const y = value => Math.min(Math.max((most + margin - value) / (most - least + 2 * margin), 0), 1) * height;
  context.fillStyle = colour("band");
  context.fillRect(0, y(high), width, y(low) - y(high));
  line(context, values.map((value, t) => [width * (1 - (values.length - 1 - t) / steps), y(value)]), colour("ink"), 1.5);
  context.fillStyle = colour("soft");
  for (const value of [least, most]) context.fillText(Number(value.toPrecision(2)), 4, y(value) + 4);
}
