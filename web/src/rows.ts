// Finds rows by time, and lays them out as points.
import type { Column, Figure, Rows } from "./model";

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
export function rowAt(rows: Rows, column: Column, time: number): number {
  const row = rowFrom(rows, time);
  const [begin, end] = [beginOf(rows, row), rows.ends[row]];
  if (end === undefined || time < begin) return -1;
  const isSloped = !column.steps && !rows.reduced && !(row in rows.starts);
  return isSloped && time - begin < end - time ? row - 1 : row;
}

/** Two for each row, and one more to break the line before a row that follows a gap. */
export function pointTimes(rows: Rows): number[] {
  return rows.ends.flatMap((end, row) => {
    const begin = beginOf(rows, row);
    return row in rows.starts ? [begin, begin, end] : [begin, end];
  });
}

export function pointValues(rows: Rows, column: Column, factor: number): Figure[] {
  const values: Figure[] = [];
  column.mean.forEach((mean, row) => {
    const isStart = row in rows.starts;
    const first = column.steps || isStart ? mean : (column.mean[row - 1] ?? mean);
    if (isStart) values.push(null);
    if (mean === null || first === null) values.push(null, null);
    else values.push(first * factor, mean * factor);
  });
  return values;
}
