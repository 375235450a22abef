import assert from "node:assert/strict";
import type { Stats } from "node:fs";
import { type ToolGate, tool, type Run } from "tenon-sdk";

export type Pair<T> = [T, T];
export interface 形状 { readonly size?: number }
declare const absent: Stats | ToolGate | Run;

function first(list: string[]): string;
function first<T>(this: void, list: T[], fallback?: T): T;
function first<T>(list: T[], fallback?: T): T {
  return list[0]! ?? fallback;
}
function isText(value: unknown): value is string {
  return typeof value === "string";
}
abstract class Base<T> {
  abstract name(): string;
  declare kind: string;
  protected readonly items: T[] = []
  public *[Symbol.iterator]() { yield* this.items; }
}
class Box extends Base<number> implements 形状 {
  [key: string]: unknown;
  size?: number;
  private static made!: number;
  override name(): string { return "box"; }
}
const later = async <
  T,
>(value: T): Promise<
  T
> => value;
const same = <T>(value: T) => value;
const all = (...values: unknown[]) => values;
const [a, b, c] = [1, 2, 3] as const;

assert.equal(first<number>([], 7), 7);
assert.deepEqual([[...new Box()], Object.keys(new Box())], [[], ["items", "size"]]);
assert.equal(await later<string>("文"), "文");
assert.equal(!isText(1) && same<number>(2) + 1, 3);
assert.equal(!same<boolean>(false), true);
assert.equal(1 + same<number>(2), 3);
assert.deepEqual(all(a < b, c > -1), [true, true]);
assert.deepEqual(all(a < b && c > (a), a < b || c > (a)), [true, true]);
assert.equal(({ n: 1 } satisfies object as { n: number }).n, 1);
assert.equal(new Map<string, Pair<number>>().get("a")?.[0], undefined);
assert.equal(a as never as NodeJS.Deeply.$Nested, 1);
assert.equal(`${a as number}: <b>`, "1: <b>");
let counted = 0 as number
type Between = never
[1].forEach(() => counted++);
assert.equal(counted, 1);
assert.match(new Error().stack!, /syntax\.ts:54:/);

tool("peek", "", { type: "object" }, () => "all hold");
