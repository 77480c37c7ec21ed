// Folds frames away. The cost of one that is left out falls to its nearest caller that stays.

/**
 * What `keeps` is told of a frame. One object serves every frame in turn.
 * @typedef {object} Frame
 * @property {object} fn
 * @property {object} caller the function of the frame before, folded or not
 * @property {boolean} isLeaf
 * @property {boolean} isSite whether it is the innermost frame outside std
 * @property {boolean} isMachinery whether it only starts a thread, or passes a call or a poll along
 */

/** Of a run of std's frames, the first says what the program asked for, and the leaf what it cost. */
const isInternal = ({ fn, caller }) => fn.goBetween && !fn.standIn && fn.origin === caller?.origin;

/** The choices in the toolbar. Keeping the site leaves a runtime's own work and waits to it. */
export const FRAME_CHOICES = [
  {
    id: "",
    title: "Tidy frames",
    keeps: (frame) => frame.isSite || frame.isLeaf || !(frame.isMachinery || isInternal(frame)),
  },
  {
    id: "no-std",
    title: "Without std",
    keeps: (frame) => frame.isSite || !(frame.isMachinery || frame.fn.goBetween),
  },
  { id: "own", title: "Only own code", keeps: (frame) => frame.fn.origin === "own" },
  {
    id: "std",
    title: "With all of std",
    keeps: (frame) => frame.isSite || frame.isLeaf || !frame.isMachinery,
  },
  { id: "all", title: "All frames" },
];

/** The profile's stacks with only the frames that `keeps` likes, though none is left empty. */
export function fold(profile, keeps) {
  const { all, functions } = profile;
  const starts = new Int32Array(all.starts.length);
  const fns = new Int32Array(all.fns.length);
  const lines = new Int32Array(fns.length);
  const frame = { fn: null, caller: null, isLeaf: false, isSite: false, isMachinery: false };
  let end = 0;
  for (let sample = 0; sample + 1 < starts.length; sample++) {
    const [root, limit] = [all.starts[sample], all.starts[sample + 1]];
    const site = profile.site(all.fns, root, limit);
    // All of std that comes before the program's first frame is there to start it.
    let starting = !profile.goBetween[all.fns[site]];
    frame.fn = null;
    for (let at = root; at < limit; at++) {
      frame.caller = frame.fn;
      frame.fn = functions[all.fns[at]];
      starting &&= at < site && (frame.fn.goBetween || frame.fn.scaffolding);
      frame.isMachinery = !frame.fn.standIn && (starting || frame.fn.scaffolding);
      frame.isLeaf = at === limit - 1;
      frame.isSite = at === site;
      if (!keeps(frame) && !(frame.isLeaf && end === starts[sample])) continue;
      fns[end] = all.fns[at];
      lines[end++] = all.lines[at];
    }
    starts[sample + 1] = end;
  }
  return { starts, fns, lines };
}
