// Links a WhatsApp account by QR code.

import { stream } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { dialog, failure, toast } from "../lib/widgets.js";

export function linkWhatsApp(account = null) {
  const code = h("div.qr", { role: "status" });
  const box = dialog(
    "Link WhatsApp",
    h("p", "On the phone, open Settings, then Linked devices, and scan this code."),
    code,
  );
  const lifetime = new AbortController();
  box.addEventListener("close", () => lifetime.abort());

  async function link() {
    put(code, "Asking WhatsApp for a code…");
    const show = (src) => put(code, h("img", { src, alt: "QR code" }));
    try {
      toast(`Linked as ${await stream("LinkAccount", { channel: "whatsapp", account }, lifetime.signal, show)}.`);
      box.close();
    } catch (error) {
      put(code, failure(error, link));
    }
  }

  link();
}
