// Prints, as JSON, how Pi's own tools show each file of the current folder.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import * as pi from "@earendil-works/pi-coding-agent";

const cwd = process.cwd();
const call = (create, args) => create(cwd).execute("call", args);
const text = async (create, args) => (await call(create, args)).content[0].text;
const shown = {};
for (const path of readdirSync(cwd).filter((name) => !name.startsWith("."))) {
  const content = readFileSync(path, "utf8");
  shown[path] = {
    read: await text(pi.createReadTool, { path }),
    "read from line 3": await text(pi.createReadTool, { path, offset: 3 }),
    grep: await text(pi.createGrepTool, { path, pattern: "^first", context: 100 }),
    "bash, cat -n": await text(pi.createBashTool, { command: `cat -n ${path}` }),
    "write's arguments": JSON.stringify({ path, content }),
  };
  const edits = [{ oldText: content, newText: "gone\n" }];
  shown[path]["edit's diff"] = (await call(pi.createEditTool, { path, edits })).details.diff;
  writeFileSync(path, content);
}
console.log(JSON.stringify(shown));
