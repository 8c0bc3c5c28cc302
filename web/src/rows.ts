// Finds rows by time, and lays them out as points.
import type { Figure, Level, LevelPanel, Line, Rows } from "./model";

/** With the values of the lines that only refer to another. */
export function levelPanels({ panels }: Level): LevelPanel[] {
  const lines = panels.flatMap((panel) => panel.lines);
  const filled = (line: Line): Line => ({ ...lines[line.same_as ?? -1], ...line });
  return panels.map((panel) => ({ ...panel, lines: panel.lines.map(filled) }));
}

export function evenRows(first: number, step: number, count: number): Rows {
  const ends = Array.from({ length: count }, (_, row) => first + (row + 1) * step);
  return { ends, starts: { 0: first }, reduced: false, are_steps: true };
}

export function beginOf(rows: Rows, row: number): number {
  return rows.starts[row] ?? rows.ends[row - 1] ?? 0;
}

/** The first row that ends at this time or later. */
export function rowFrom(rows: Rows, time: number): number {
  let [low, high] = [0, rows.ends.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((rows.ends[middle] ?? 0) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The row whose value is drawn at this time; -1 in a gap. */
export function rowAt(rows: Rows, line: Line, time: number): number {
  const row = rowFrom(rows, time);
  const [begin, end] = [beginOf(rows, row), rows.ends[row]];
  if (end === undefined || time < begin) return -1;
  const isSloped = !line.steps && !rows.reduced && !rows.are_steps && !(row in rows.starts);
  return isSloped && time - begin < end - time ? row - 1 : row;
}

/** A recording has two for each row, and one more to break the line before a row that follows a gap. */
export function pointTimes(rows: Rows): number[] {
  if (rows.are_steps) return rows.ends.map((end, row) => (beginOf(rows, row) + end) / 2);
  return rows.ends.flatMap((end, row) => {
    const begin = beginOf(rows, row);
    return row in rows.starts ? [begin, begin, end] : [begin, end];
  });
}

export function pointValues(rows: Rows, line: Line): Figure[] {
  if (rows.are_steps) return line.values;
  const values: Figure[] = [];
  line.values.forEach((mean, row) => {
    const isStart = row in rows.starts;
    const first = line.steps || isStart ? mean : (line.values[row - 1] ?? mean);
    if (isStart) values.push(null);
    if (mean === null || first === null) values.push(null, null);
    else values.push(first, mean);
  });
  return values;
}
