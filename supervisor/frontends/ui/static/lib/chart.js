// A small bar chart of days.

import { svg } from "./dom.js";

const BAR = 10;
const HEIGHT = 40;

export function bars(days, measure, format) {
  const most = Math.max(...days.map((day) => day[measure]));
  const label = `${measure} a day for ${days.length} days, at most ${format(most)}`;
  const box = `0 0 ${days.length * BAR} ${HEIGHT}`;
  const drawn = days.map((day, index) => {
    const height = day[measure] ? Math.max(2, (day[measure] / most) * HEIGHT) : 1;
    const shape = { x: index * BAR + 1, y: HEIGHT - height, width: BAR - 2, height, class: !day[measure] && "none" };
    return svg("rect", shape, svg("title", `${day.day}: ${format(day[measure])}`));
  });
  return svg(
    "svg",
    { class: "bars", viewBox: box, preserveAspectRatio: "none", role: "img", "aria-label": label },
    drawn,
  );
}
