// The origin's CORS policy, applied afresh to each reply, since caches hold one copy for all sites.

/**
 * @param {Response} response
 * @param {Request} request
 * @param {string} allowed "*", or sites separated by spaces
 */
export function withCors(response, request, allowed) {
  const { headers } = response;
  const site = allowed === "*" ? "*" : request.headers.get("origin");
  if (allowed !== "*") headers.append("vary", "Origin");
  if (site && allowed.split(" ").includes(site)) {
    headers.set("access-control-allow-origin", site);
    headers.set("access-control-expose-headers", "Age, Retry-After");
  }
  headers.set("x-content-type-options", "nosniff");
  return response;
}

export function preflight() {
  const headers = {
    "access-control-allow-methods": "GET, HEAD",
    "access-control-allow-headers": "*",
    "access-control-max-age": "86400",
    "cache-control": "no-store",
  };
  return new Response(null, { status: 204, headers });
}
