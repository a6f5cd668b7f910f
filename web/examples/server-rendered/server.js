// A server-rendered sign-up and rename, with no dependencies. Users are kept in memory.
//
//   DIBS_URL=http://127.0.0.1:8080 DIBS_API_KEY=... node server.js
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";

const { DIBS_URL = "http://127.0.0.1:8080", DIBS_API_KEY, PORT = "3000" } = process.env;

/** @typedef {{ id: string, email: string, name: string, session: string }} User */

/** @type {Map<string, User>} the users table, with its unique key on email */
const users = new Map();

/** @type {Map<string, string>} the name that each unfinished form holds, by its token; keep yours in the session */
const holds = new Map();

/** Something that the person can put right. */
class Refusal extends Error {}

/**
 * Calls a private route of dibs. The key never leaves this server.
 * @type {(method: string, owner: string, route: string, body?: object) => Promise<{ name: string }>}
 */
async function dibs(method, owner, route, body) {
  const reply = await fetch(`${DIBS_URL}/v1/owners/${encodeURIComponent(owner)}/${route}`, {
    method,
    headers: { authorization: `Bearer ${DIBS_API_KEY}`, "content-type": "application/json" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(5000),
  });
  const answer = reply.status === 204 ? {} : await reply.json();
  if (reply.ok) return answer;
  throw [400, 409, 422, 429].includes(reply.status) ? new Refusal(answer.detail) : new Error(answer.detail);
}

/**
 * Hold, insert, claim. Whichever step fails, the name is not left with a user who does not exist.
 * @type {(token: string, email: string, name: string) => Promise<User>}
 */
async function signUp(token, email, name) {
  // The hold belongs to the form, so a second try from the same form finds the name still waiting for it.
  const holder = `form:${token}`;
  holds.set(token, (await dibs("PUT", holder, "hold", { name })).name);

  if (users.has(email)) throw new Refusal("That email address has an account.");
  const user = { id: randomUUID(), email, name, session: randomUUID() };
  users.set(email, user);

  const claim = () => dibs("PUT", user.id, "name", { name, from_hold: holder });
  try {
    // A claim is safe to repeat, and a lost reply may have been a success.
    user.name = (await claim().catch(claim)).name;
    holds.delete(token);
    return user;
  } catch (error) {
    users.delete(email);
    await dibs("DELETE", user.id, "name?cooldown=0");
    throw error;
  }
}

/** @type {(user: User, name: string) => Promise<void>} */
async function rename(user, name) {
  user.name = (await dibs("PUT", user.id, "name", { name })).name;
}

/** @type {(text: string) => string} */
const html = (text) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

/**
 * A name that the form holds is taken for everyone else, so `current` must tell the widget that it is this person's.
 * @type {(user: User | undefined, form: URLSearchParams, problem?: string) => string}
 */
const page = (user, form, problem = "") => `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Example</title>
<script type="module" src="${html(DIBS_URL)}/dibs.js"></script>
<h1>${user ? `Hello, ${html(user.name)}` : "Sign up"}</h1>
<p role="alert">${html(problem)}</p>
<form method="post">
  <input type="hidden" name="token" value="${html(form.get("token") ?? randomUUID())}">
  ${user ? "" : `<p><label>Email <input type="email" name="email" value="${html(form.get("email") ?? "")}" required></label>`}
  <p><label for="username">Username</label></p>
  <dibs-check current="${html(user?.name ?? holds.get(form.get("token") ?? "") ?? "")}">
    <input id="username" name="username" value="${html(form.get("username") ?? user?.name ?? "")}" required
      autocapitalize="none" spellcheck="false">
  </dibs-check>
  <button>${user ? "Rename" : "Sign up"}</button>
</form>`;

const server = createServer(async (request, response) => {
  const session = request.headers.cookie?.match(/\bsession=([\w-]+)/)?.[1];
  let user = [...users.values()].find((candidate) => candidate.session === session);
  let form = new URLSearchParams();
  /** @type {(status: number, problem?: string) => unknown} */
  const render = (status, problem) =>
    response.writeHead(status, { "content-type": "text/html; charset=utf-8" }).end(page(user, form, problem));
  if (request.method !== "POST") return render(200);

  try {
    let body = "";
    for await (const chunk of request) {
      body += chunk;
      if (body.length > 10_000) throw new Refusal("The form is too large.");
    }
    form = new URLSearchParams(body);
    const name = form.get("username") ?? "";
    if (user) await rename(user, name);
    else user = await signUp(form.get("token") ?? randomUUID(), form.get("email") ?? "", name);
    response.writeHead(303, { location: "/", "set-cookie": `session=${user.session}; HttpOnly; SameSite=Lax` }).end();
  } catch (error) {
    if (error instanceof Refusal) return render(422, error.message);
    console.error(error);
    render(503, "Something went wrong. Try again.");
  }
});

server.listen(Number(PORT), "127.0.0.1", () => console.log(`http://127.0.0.1:${PORT}`));
