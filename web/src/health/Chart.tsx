import type { Api } from "../api/client";
import { timeFormats } from "./pointTime";

const SIZE = { width: 800, height: 190 };
const PLOT = { left: 52, right: 788, top: 10, bottom: 164 };

/** Round values that span a range. */
function ticksOf(least: number, most: number) {
  const rough = (most - least || Math.abs(most) || 1) / 3;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(least / step);
  const count = Math.max(Math.ceil(most / step) - first, 1) + 1;
  return Array.from({ length: count }, (_, at) => (first + at) * step);
}

/** A series over the band that was expected of it. An anomaly is a larger mark, with its reason. */
export function Chart({ chart }: { chart: Api["Chart"] }) {
  const { series, points } = chart;
  if (!points.length) return null;
  const style = series.is_rate ? "percent" : "decimal";
  const spelled = new Intl.NumberFormat(undefined, {
    style,
    notation: "compact",
    maximumSignificantDigits: 3,
  });
  // The band is wide while there is little to learn from, so only its later half sets the scale.
  const band = points.slice(points.length / 2).flatMap(({ low, high }) => [low, high]);
  const values = [...points.map(({ value }) => value), ...band.filter((edge) => edge !== null)];
  const ticks = ticksOf(Math.min(...values), Math.max(...values));
  const [least = 0, most = 1] = [ticks[0], ticks.at(-1)];
  const x = (at: number) => PLOT.left + ((PLOT.right - PLOT.left) * (at + 0.5)) / points.length;
  const y = (value: number) =>
    PLOT.bottom -
    ((PLOT.bottom - PLOT.top) * (Math.min(Math.max(value, least), most) - least)) / (most - least);
  const edge = (side: "low" | "high") =>
    points.flatMap((point, at) => (point[side] === null ? [] : `${x(at)},${y(point[side])}`));
  const anomalies = points.filter((point) => point.anomalous);
  const times = points.map(({ at }) => at);
  const { inFull, asDay } = timeFormats(times, chart.is_by_bucket);
  const labelEvery = Math.ceil(points.length / 7);

  return (
    <figure className="chart">
      <figcaption>
        <b>{series.label}</b>
        <span className="key band">expected</span>
        <span className="key anomaly">anomaly</span>
      </figcaption>
      <svg
        viewBox={`0 0 ${SIZE.width} ${SIZE.height}`}
        role="img"
        aria-label={`${series.label}: ${anomalies.length} of ${points.length} points are anomalous`}
      >
        {ticks.map((tick) => (
          <g key={tick}>
            <line x1={PLOT.left} x2={PLOT.right} y1={y(tick)} y2={y(tick)} />
            <text x={PLOT.left - 8} y={y(tick) + 4} textAnchor="end">
              {spelled.format(tick)}
            </text>
          </g>
        ))}
        <polygon points={[...edge("high"), ...edge("low").reverse()].join(" ")} />
        <polyline points={points.map(({ value }, at) => `${x(at)},${y(value)}`).join(" ")} />
        {points.map(({ at: time, value, anomalous, reason }, at) => (
          <g key={time}>
            <circle
              cx={x(at)}
              cy={y(value)}
              r={anomalous ? 5 : 2}
              className={anomalous ? "anomaly" : undefined}
            >
              <title>{`${inFull(time)}: ${reason || value.toLocaleString()}`}</title>
            </circle>
            {at % labelEvery === 0 && (
              <text x={x(at)} y={SIZE.height - 8} textAnchor="middle">
                {asDay(time)}
              </text>
            )}
          </g>
        ))}
      </svg>
      {anomalies.length > 0 && <p className="muted">{anomalies.at(-1)?.reason}</p>}
    </figure>
  );
}
