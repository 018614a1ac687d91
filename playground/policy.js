// A shipped policy: a ReLU network whose input is the scaled observation and then the prompt.

function readSafetensors(buffer) {
  const start = 8 + Number(new DataView(buffer).getBigUint64(0, true));
  const {__metadata__, ...header} = JSON.parse(new TextDecoder().decode(buffer.slice(8, start)));
  const rows = ({data_offsets: [first, last]}) => new Float32Array(buffer.slice(start + first, start + last));
  return Object.fromEntries(Object.entries(header).map(([name, entry]) => [name, rows(entry)]));
}

function dense(inputs, kernel, bias) {
  const outputs = Float64Array.from(bias);
  for (let row = 0; row < inputs.length; row++) {
    for (let column = 0; column < bias.length; column++) {
      outputs[column] += inputs[row] * kernel[row * bias.length + column];
    }
  }
  return outputs;
}

export async function loadPolicy(file) {
  const response = await fetch(file);
  if (!response.ok) throw new Error(`${file} could not be loaded`);
  const arrays = readSafetensors(await response.arrayBuffer());
  return (observation, prompt) => {
    let x = [...observation.map((value, i) => (value - arrays.centre[i]) / arrays.spread[i]), ...prompt];
    for (let layer = 0; `layer${layer}/kernel` in arrays; layer++) {
      x = dense(x, arrays[`layer${layer}/kernel`], arrays[`layer${layer}/bias`]).map(value => Math.max(value, 0));
    }
    const actions = dense(x, arrays["output/kernel"], arrays["output/bias"]);
    return actions.map((value, i) => Math.min(Math.max(value, arrays.action_low[i]), arrays.action_high[i]));
  };
}

// As `Signal.prompt` in Python. `ranges` holds [low, high] by name, with an infinity for an open end.
export function rangePrompt({signals, reach, open}, ranges) {
  return signals.flatMap(({name, low, high}) => {
    const scaled = value => Math.min(Math.max(reach * (2 * (value - low) / (high - low) - 1), -open), open);
    return name in ranges ? [1, ...ranges[name].map(scaled)] : [0, 0, 0];
  });
}
