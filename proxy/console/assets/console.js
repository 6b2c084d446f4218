// The server decides everything. This script posts forms, shows what comes back, and reads a stream.

const $ = (id) => document.getElementById(id);

// Only the server's own templates become markup. The pages' policy refuses any other.
const markup = globalThis.trustedTypes?.createPolicy("console", { createHTML: (html) => html });

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function report(error) {
  Object.assign($("failure"), { hidden: !error, textContent: error?.message ?? "" });
}

const parse = (html) => new DOMParser().parseFromString(markup?.createHTML(html) ?? html, "text/html");

async function post(form, action) {
  const body = new URLSearchParams([...new FormData(form), ["action", action]]);
  const reply = await fetch(location.origin + form.getAttribute("action"), { method: "POST", body });
  const text = await reply.text();
  if (!reply.ok) throw new Error(text.startsWith("{") ? JSON.parse(text).error.message : text);
  return parse(text).body.firstElementChild;
}

// morph makes node like next in place, so that focus, caret and scrolling stay.
function morph(node, next) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== next.data) node.data = next.data;
    return;
  }
  const { value, checked } = next;
  for (const { name } of [...node.attributes]) if (!next.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of next.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);

  const identity = (n) => n.nodeName + (n.getAttribute?.("id") ?? n.control?.id ?? n.getAttribute?.("class") ?? "");
  let place = node.firstChild;
  for (const child of [...next.childNodes]) {
    let old = place;
    while (old && identity(old) !== identity(child)) old = child.nodeType === Node.ELEMENT_NODE ? old.nextSibling : null;
    if (!old) {
      node.insertBefore(child, place);
      continue;
    }
    while (place !== old) place = dropped(place);
    morph(old, child);
    place = old.nextSibling;
  }
  while (place) place = dropped(place);

  if (node.matches("[type=checkbox]")) node.checked = checked;
  else if (node.matches("select") || (node.matches("input, textarea") && node !== document.activeElement)) node.value = value;
}

// dropped removes node, and returns the one after it.
function dropped(node) {
  const after = node.nextSibling;
  node.remove();
  return after;
}

// follow posts form after each change, one request at a time. An answer that a
// later change has overtaken is dropped, and the control that was used is sent again.
function follow(form, show) {
  let changes = 0;
  let actions = [];
  let busy = false;
  return async (action) => {
    changes++;
    if (action) actions.push(action);
    if (busy) return;
    busy = true;
    form.ariaBusy = "true";
    try {
      for (let sent; sent !== changes || actions.length > 0; ) {
        sent = changes;
        const next = await post(form, actions[0] ?? "");
        if (sent !== changes && actions[0] !== "publish") continue;
        actions.shift();
        show(next);
        form.ariaBusy = "true";
      }
      report(null);
    } catch (error) {
      actions = [];
      report(error);
    }
    busy = false;
    form.ariaBusy = null;
  };
}

function builder(form) {
  const ask = follow(form, (next) => {
    $("publication")?.close();
    $("publication")?.remove();
    morph(form, next);
    $(form.dataset.focus)?.focus();
    $("publication")?.showModal();
    // What has been published is a new version of the file, so the form starts again from that.
    if ($("published")) $("publication").onclose = () => location.assign("/builder?operation=" + encodeURIComponent($("name").value));
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => ask(target.matches("select, [type=checkbox]") && target.id));
  form.addEventListener("click", async ({ target }) => {
    if (!target.matches("button")) return;
    if ("close" in target.dataset) return $("publication").close();
    if (target.id === "publish") target.disabled = true;
    if (target.id) return ask(target.id);
    getSelection().selectAllChildren($(target.dataset.copy));
    await navigator.clipboard?.writeText($(target.dataset.copy).textContent);
    target.textContent = navigator.clipboard ? "Copied" : "Selected: copy it now";
  });
}

async function* chunks(reply) {
  let rest = "";
  for (const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader(); ; ) {
    const { value, done } = await reader.read();
    if (done) throw new Error("The stream was cut short.");
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      if (line === "data: [DONE]") return;
      if (line.startsWith("data: ")) yield JSON.parse(line.slice("data: ".length));
    }
  }
}

function remark(kind, { message, code }) {
  $("remarks").append(element("p", { className: "note " + kind }, message + " ", element("code", {}, code ?? "")));
}

function citation({ url, title, cited_text }) {
  const address = URL.parse(url);
  const source = ["http:", "https:"].includes(address?.protocol)
    ? element("a", { href: address.href, target: "_blank", rel: "noopener noreferrer" }, title || url)
    : title || url || "Untitled";
  const item = element("li", {}, source, " ", element("span", { className: "muted" }, address?.host ?? ""));
  if (cited_text) item.append(element("q", {}, cited_text));
  return item;
}

function showChunk({ choices, warnings, toolgate, usage, error }) {
  if (error) throw error;
  const delta = choices.find((choice) => choice.index === 0)?.delta ?? {};
  $("content").append((delta.content ?? "") + (delta.refusal ?? ""));
  if (delta.reasoning_content) $("reasoning").append(delta.reasoning_content);
  for (const call of delta.tool_calls ?? (delta.function_call ? [{ function: delta.function_call }] : [])) {
    const { name, arguments: text, input } = call.function ?? call.custom;
    $("calls").append(name ? `${$("calls").firstChild ? "\n" : ""}${name} ` : "", text ?? input ?? "");
  }
  for (const warning of warnings ?? []) remark("warning", warning);
  for (const { tool, code } of toolgate?.tool_errors ?? []) remark("warning", { message: `${tool} failed.`, code });
  $("citations").append(...(toolgate?.citations ?? []).map(citation));
  if (toolgate?.grounding) {
    $("suggestions").hidden = false;
    $("to-frame").elements.html.value = toolgate.grounding.search_entry_point;
    $("to-frame").submit();
  }
  if (usage) {
    const cost = usage.cost === null ? "unknown cost" : "$" + usage.cost.toLocaleString("en", { maximumSignificantDigits: 3 });
    $("receipt").textContent = `${usage.prompt_tokens} tokens in, ${usage.completion_tokens} out · ${cost}`;
  }
}

async function send() {
  for (const id of ["reasoning", "content", "calls", "remarks", "citations"]) $(id).replaceChildren();
  $("receipt").textContent = "Waiting for the model…";
  $("answer").hidden = $("stop").hidden = false;
  $("suggestions").hidden = $("trace").hidden = $("send").hidden = true;
  $("stop").focus();
  const call = new AbortController();
  $("stop").onclick = () => call.abort(new Error("Stopped."));
  try {
    const query = new URLSearchParams({ operation: $("operation").value, key: $("key")?.value ?? "" });
    const reply = await fetch(`${location.origin}/try/send?${query}`, { method: "POST", body: $("request").value, signal: call.signal });
    const id = reply.headers.get("X-Toolgate-Execution-Id");
    Object.assign($("trace"), { href: "/traffic/execution?" + new URLSearchParams({ id }), hidden: !id });
    if (!reply.ok) throw (await reply.json()).error;
    for await (const chunk of chunks(reply)) showChunk(chunk);
  } catch (error) {
    $("receipt").textContent = "";
    remark("error", error);
  }
  $("send").hidden = false;
  if (document.activeElement === $("stop")) $("send").focus();
  $("stop").hidden = true;
}

function tryPage(form) {
  const explain = follow(form, (next) => morph($("explanation"), next));
  form.addEventListener("input", () => explain());
  $("send").addEventListener("click", send);
  explain();
}

function filters(form) {
  let latest;
  form.addEventListener("input", async () => {
    form.ariaBusy = "true";
    const address = (latest = `${location.origin}/traffic?${new URLSearchParams(new FormData(form))}`);
    const text = await fetch(address).then((reply) => reply.text(), () => "");
    if (address !== latest) return;
    const next = parse(text).getElementById("filters");
    if (!next) return location.assign(address);
    morph(form, next);
    history.replaceState(null, "", address);
  });
}

if ($("builder")) builder($("builder"));
if ($("try")) tryPage($("try"));
if ($("filters")) filters($("filters"));
