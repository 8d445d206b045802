// Reads a JSON array, and prints an array of how many o200k tokens each item takes as compact JSON.
import { json } from "node:stream/consumers";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

// A description may quote a special token, which then counts as text.
const count = (value) => countTokens(JSON.stringify(value), { disallowedSpecial: new Set() });

console.log(JSON.stringify((await json(process.stdin)).map(count)));
