// node drain.js URL TASKS IN_FLIGHT AT_ONCE prints the seconds that graphile-worker takes to drain.
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Logger, makeWorkerUtils, run } from "graphile-worker";

const [connectionString, ...numbers] = process.argv.slice(2);
const [tasks, inFlight, atOnce] = numbers.map(Number);
const logger = new Logger(() => (level, message) => level === "error" && console.error(message));

const utils = await makeWorkerUtils({ connectionString, logger });
const query = (sql) => utils.withPgClient((client) => client.query(sql));
await utils.migrate();
await utils.addJobs(Array.from({ length: tasks }, () => ({ identifier: "task", payload: {} })));
await query("ANALYZE");

const events = new EventEmitter();
const allRan = once(events, "all ran");
let runs = 0;
let started;
events.once("pool:create", () => (started = performance.now())); // after it has checked its schema

const runner = await run({
  events,
  noHandleSignals: true,
  parsedCronItems: [],
  taskList: { task: async () => void (++runs === tasks && events.emit("all ran")) },
  preset: {
    worker: {
      connectionString,
      logger,
      concurrentJobs: atOnce,
      localQueue: { size: inFlight },
      completeJobBatchDelay: 0,
      failJobBatchDelay: 0,
    },
  },
});
await allRan;
while ((await query("SELECT 1 FROM graphile_worker._private_jobs LIMIT 1")).rowCount) await sleep(2);
console.log((performance.now() - started) / 1000);

await runner.stop();
await utils.release();
