import assert from "node:assert/strict";
import { test } from "node:test";
import { clip, inert, localTime, oneLine, wrap } from "../../omwatch/pi/menu-text.ts";

test("what a terminal would obey is spelt out", () => {
  assert.equal(inert("a\x1b[2Jb\u202ec"), "a\\x1b[2Jb\\u202ec");
  assert.equal(oneLine(" two\r\n\tlines "), "two lines");
});

test("lines break between words, and inside a word that is too long", () => {
  assert.deepEqual(wrap("keep carts in Postgres", 10), ["keep carts", "in Postgre", "s"]);
  assert.deepEqual(wrap("first\n\nsecond", 10), ["first", "", "second"]);
});

test("a wide character takes two columns, and is never lost", () => {
  assert.deepEqual(wrap("日本語です", 4), ["日本", "語で", "す"]);
  assert.deepEqual(wrap("日本", 1), ["日", "本"]);
});

test("clipped text ends in an ellipsis that fits", () => {
  assert.deepEqual(clip("aaaa bbbb cccc", 4, 2), ["aaaa", "bbb…"]);
  assert.deepEqual(clip("aaaa bbbb", 4, 2), ["aaaa", "bbbb"]);
});

test("a time that is missing or wrong is undated", () => {
  assert.equal(localTime(null), "undated");
  assert.equal(localTime("soon"), "undated");
});
