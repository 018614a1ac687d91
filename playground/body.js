// A planar body in MuJoCo, stepped and observed as Gymnasium does it.
import loadMujoco from "./mujoco/mujoco.js";

const mujoco = await loadMujoco();
const CAPSULE = 3;

export class Body {
  constructor(card) {
    this.card = card;
    this.model = mujoco.MjModel.from_xml_string(card.xml);
    this.data = new mujoco.MjData(this.model);
    this.reset();
  }

  // Without a state, it stands with a little noise.
  reset(qpos, qvel) {
    const noisy = value => value + this.card.resetNoise * (2 * Math.random() - 1);
    mujoco.mj_resetData(this.model, this.data);
    this.data.qpos.set(qpos ?? this.data.qpos.map(noisy));
    this.data.qvel.set(qvel ?? this.data.qvel.map(noisy));
    mujoco.mj_forward(this.model, this.data);
    this.substeps = 0;
  }

  get observation() {
    const top = this.card.topVelocity ?? Infinity;
    return [...this.data.qpos.slice(1), ...this.data.qvel.map(value => Math.min(Math.max(value, -top), top))];
  }

  get x() {
    return this.data.qpos[0];
  }

  get fallen() {
    const [height, pitch] = this.observation, limits = this.card.healthy;
    return limits !== null && (height <= limits.low || height >= limits.high || Math.abs(pitch) >= limits.pitch);
  }

  // Adds to the forward, upward and pitching velocities.
  push(gains) {
    gains.forEach((gain, i) => { this.data.qvel[i] += gain; });
  }

  // One step of the physics. An action lasts several, and the last of them returns the action's signals.
  advance(act) {
    if (this.substeps++ % this.card.frameSkip === 0) {
      this.before = {x: this.x, signals: this.poseSignals()};
      this.data.ctrl.set(act(this.observation));
    }
    mujoco.mj_step(this.model, this.data);
    if (this.substeps % this.card.frameSkip) return null;
    const speed = Math.abs(this.x - this.before.x) / (this.card.frameSkip * this.card.timestep);
    return {speed, ...this.before.signals};
  }

  poseSignals() {
    const [height, pitch] = this.observation, capsules = this.capsules;
    const signals = {angle: Math.atan2(Math.sin(pitch), Math.cos(pitch)), torso_height: this.card.standingHeight + height};
    for (const [name, geom] of Object.entries(this.card.feet)) {
      const {ends, radius} = capsules.find(capsule => capsule.geom === geom);
      signals[name] = Math.min(ends[0][1], ends[1][1]) - radius;
    }
    return signals;
  }

  // Each has its two ends as [x, z].
  get capsules() {
    mujoco.mj_kinematics(this.model, this.data);  // a step leaves the places of the state before it
    const {geom_xpos: places, geom_xmat: axes} = this.data, sizes = this.model.geom_size;
    return [...this.model.geom_type].flatMap((type, geom) => {
      const end = way => [0, 2].map(axis => places[3 * geom + axis] + way * sizes[3 * geom + 1] * axes[9 * geom + 3 * axis + 2]);
      return type === CAPSULE ? [{geom, ends: [end(-1), end(1)], radius: sizes[3 * geom]}] : [];
    });
  }

  close() {
    this.data.delete();
    this.model.delete();
  }
}
