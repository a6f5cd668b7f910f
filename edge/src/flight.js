// Collapses concurrent misses into one request to the origin.

import { timedOut, timeoutFor } from "./origin.js";

/** @import { Resource } from "./origin.js" */
/** @import { Reply } from "./reply.js" */

/** @type {Map<string, {reply: Promise<Reply>, deadline: number}>} */
const flights = new Map();

/**
 * Returns the result of fill, or of a fill for the same key that is under way.
 * @param {string} key
 * @param {Resource} resource
 * @param {ExecutionContext} ctx
 * @param {() => Promise<Reply>} fill
 * @returns {Promise<Reply>}
 */
export async function collapse(key, resource, ctx, fill) {
  // A request that the runtime ends takes its promises with it, unsettled. So a
  // flight has a deadline, and each follower keeps its own timer.
  const ahead = flights.get(key);
  if (ahead && Date.now() < ahead.deadline) {
    const reply = await until(ahead.deadline, ahead.reply);
    if (!reply) return timedOut(resource);
    return isForAll(reply) ? reply : fill();
  }

  const flight = { reply: fill(), deadline: Date.now() + timeoutFor(resource) + 500 };
  flights.set(key, flight);
  const landed = flight.reply.finally(() => flights.get(key) === flight && flights.delete(key));
  ctx.waitUntil(landed); // followers need it even if this visitor leaves
  return landed;
}

/**
 * One visitor's 429 is theirs alone, and so is a verdict that may not be kept.
 * @param {Reply} reply
 */
const isForAll = (reply) => (reply.status === 200 ? reply.expires > 0 : reply.status !== 429);

/**
 * @template T
 * @param {number} deadline
 * @param {Promise<T>} promise
 * @returns {Promise<T | undefined>}
 */
function until(deadline, promise) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), deadline - Date.now());
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
