// Four small plots, one bar for each hour or day.

import { h } from "./dom.js";
import { duration, money, number, price } from "./words.js";

const HEIGHT = 100;
const SMALLEST_BAR = 3;

const sum = (values) => values.reduce((total, it) => total + (it ?? 0), 0);

export function plots({ periods, days, zone }) {
  const shape = days === 1 ? { hour: "numeric" } : { month: "short", day: "numeric" };
  const names = periods.map((it) => new Date(it.started_at * 1000).toLocaleString([], { ...shape, timeZone: zone }));
  const of = (name) => periods.map((it) => it[name]);
  const costs = of("cost");
  const dollars = costs.map((it) => it.dollars);
  const spent = { dollars: sum(dollars), unpriced_runs: sum(costs.map((it) => it.unpriced_runs)) };
  const latest = of("time_to_main").findLast((it) => it !== null);
  const red = sum(of("time_red"));
  const unit = days === 1 ? "hour" : "day";
  return h("div.plots", null,
    plot("Landed", "good", number(sum(of("landed"))), "in all", names, of("landed"), number),
    plot("Time to main", "active", latest === undefined ? "None yet" : duration(latest),
      latest !== undefined && `latest ${unit}'s median`, names, of("time_to_main"), duration),
    plot("Time red", "bad", red ? duration(red) : "None", red > 0 && "in all", names, of("time_red"), duration),
    plot("Cost", "attention", costs.some((it) => it.runs) ? price(spent) : "None reported",
      spent.dollars > 0 && "in all", names, dollars, money),
  );
}

function plot(title, tone, figure, note, names, values, inWords) {
  const top = Math.max(...values.map((it) => it ?? 0));
  const labels = values.map((it, n) => `${names[n]}: ${it === null ? "none" : inWords(it)}`);
  const bars = values.map((value, n) => {
    const height = value ? Math.max((value / top) * HEIGHT, SMALLEST_BAR) : 0;
    return h("g", null,
      h("title", null, labels[n]),
      h("rect.slot", { x: n + 0.12, y: 0, width: 0.76, height: HEIGHT }),
      h("rect.value", { x: n + 0.12, y: HEIGHT - height, width: 0.76, height }),
    );
  });
  const spoken = `${title}. ${labels.filter((_, n) => values[n]).join("; ") || "Nothing"}`;
  return h("figure.panel.plot", { class: tone },
    h("figcaption", null, h("h3", null, title), h("strong", null, figure), " ", h("span.quiet", null, note)),
    h("svg", { viewBox: `0 0 ${values.length} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": spoken }, bars),
    h("div.axis", null, h("span", null, names[0]), top > 0 && h("span.peak", null, `peak ${inWords(top)}`), h("span", null, names.at(-1))),
  );
}
