// Puts a check to the Go handler, and fetches whatever that needs.

import { runGo } from "./pool.js";
import { toResponse } from "./reply.js";
import { headPath } from "./visit.js";

/** @import { Visit } from "./visit.js" */

/**
 * Go never waits for the network: it gives up when it lacks a reply, and is run
 * again once that has come. A waiting check thus holds no instance, of which an
 * isolate has room for only a few, and a slow origin delays nobody else.
 * @param {Visit} visit
 */
export async function serveCheck(visit) {
  const refusal = await visit.overLimit();
  if (refusal) return toResponse(refusal);

  // Each run sees all that the earlier ones saw, failures too, and so gets further.
  const replies = new Map([[headPath, await visit.latestHead()]]);
  for (;;) {
    /** @type {string | undefined} */
    let lacking;
    const response = await runGo(visit.request.url, {
      held(path) {
        const reply = replies.get(path) ?? visit.held({ path });
        if (reply) replies.set(path, reply);
        else lacking = path;
        return reply;
      },
    });
    if (lacking === undefined) return response;
    replies.set(lacking, await visit.get({ path: lacking }));
  }
}
