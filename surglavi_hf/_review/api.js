// Talking to the server.

export async function send(path, query = {}, options = {}) {
  let response;
  try {
    response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    const lost = options.method ? "That was not saved. " : "";
    throw new Error(`${lost}The review program has stopped. Run "surglavi-hf review" again, and go on from here.`);
  }
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const get = async (path, query, signal) => (await send(path, query, { signal })).json();

export async function post(path, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await send(path, {}, options)).json();
}
