// The Worker's own rate limit, by Cloudflare's binding.

import { problem } from "./reply.js";

/**
 * Counts a request, and returns the refusal if it is one too many. A limiter
 * that is missing or broken refuses nobody: the origin has its own.
 * @param {RateLimit | undefined} limiter
 * @param {string} address
 */
export async function overLimit(limiter, address) {
  try {
    if (!limiter || (await limiter.limit({ key: network(address) })).success) return undefined;
    return problem(429, "rate_limited", "Too many requests from this address.", { "retry-after": "10" });
  } catch (error) {
    console.warn("The rate limiter failed:", error);
  }
}

/**
 * Returns an IPv4 address as it is, and an IPv6 one as its /64, all of which is
 * one subscriber's to use.
 * @param {string} address
 */
function network(address) {
  if (!address.includes(":") || address.includes(".")) return address;
  const [before, after = []] = address.split("::").map((half) => (half ? half.split(":") : []));
  const groups = [...before, ...Array(8 - before.length - after.length).fill("0"), ...after];
  return groups
    .slice(0, 4)
    .map((group) => Number.parseInt(group, 16))
    .join(":");
}
