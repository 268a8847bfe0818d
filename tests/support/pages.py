"""Using the console with no browser: a page's forms are filled in and sent as a browser would send them."""

from html.parser import HTMLParser

BROWSING = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8", "Sec-Fetch-Site": "same-origin"}

_VOID = {"input", "meta", "link", "br", "img"}


class Element:
    def __init__(self, tag, attributes=()):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def __getitem__(self, name):
        return self.attributes.get(name)

    @property
    def raw_text(self):
        shown = (each for each in self.children if isinstance(each, str) or each.tag not in ("style", "script"))
        return "".join(each if isinstance(each, str) else each.raw_text for each in shown)

    @property
    def text(self):
        return " ".join(self.raw_text.split())

    def all(self, selector):
        """The descendants that match `tag`, `#id` or `.class`, or several of those with spaces between."""
        first, _, rest = selector.partition(" ")
        found = [each for each in self._descendants() if first in each._selectors()]
        return [inner for each in found for inner in each.all(rest)] if rest else found

    def _selectors(self):
        return [self.tag, f"#{self['id']}", *(f".{name}" for name in (self["class"] or "").split())]

    def _descendants(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child._descendants()


class _Parser(HTMLParser):
    def __init__(self, root):
        super().__init__()
        self._open = [root]

    def handle_starttag(self, tag, attributes):
        self._open[-1].children.append(element := Element(tag, attributes))
        if tag not in _VOID:
            self._open.append(element)

    def handle_endtag(self, tag):
        if tag not in _VOID:
            assert self._open.pop().tag == tag, f"</{tag}> on line {self.getpos()[0]} closes something else"

    def handle_data(self, data):
        self._open[-1].children.append(data)


class Page(Element):
    def __init__(self, api, reply):
        super().__init__("document")
        assert reply.headers["content-type"].startswith("text/html"), reply.text[:500]
        self.api, self.reply, self.status, self.url = api, reply, reply.status_code, reply.url
        _Parser(self).feed(reply.text)

    def texts(self, selector):
        return [each.text for each in self.all(selector)]

    @property
    def errors(self):
        """By the field that each is shown at."""
        return {each["id"].removesuffix("-error"): each.text for each in self.all(".error")}

    def follow(self, text):
        """The first link whose text begins so."""
        links = [link for link in self.all("main a") + self.all("a") if link.text.startswith(text)]
        assert links, f"no link {text!r} among {self.texts('a')}"
        return visit(self.api, self.url.join(links[0]["href"]))

    def values(self, button):
        """What the form with this button holds, as a list for each field."""
        return _values(self._form(button)[0])

    def submit(self, button, /, file=None, **typed):
        """Press a button, having changed some fields. `file` is a name and bytes. A choice must be on offer."""
        form, pressed = self._form(button)
        values = _values(form)
        for name, value in typed.items():
            values[name] = [value] if isinstance(value, str) else list(value)
            offered = _offered(form, name)
            assert offered is None or set(values[name]) <= set(offered), f"{name} offers {offered}, not {value}"
        if pressed["name"]:
            values[pressed["name"]] = [pressed["value"] or ""]
        url = self.url.join(pressed["formaction"] or form["action"] or "")
        if form["method"] != "post":
            return visit(self.api, url.copy_with(params=values))
        files = {"file": file or ("", b"")} if form["enctype"] == "multipart/form-data" else None
        return Page(self.api, self.api.post(url, data=values, files=files, headers=BROWSING, follow_redirects=True))

    def after_jobs(self):
        """Where a waiting page leads once its job has run."""
        self.api.run_jobs()
        return visit(self.api, self.url)

    def _form(self, button):
        found = [
            (form, each) for form in self.all("form") for each in form.all("button") if each.text.startswith(button)
        ]
        assert found, f"no button {button!r} among {self.texts('button')}: {self.texts('#problem')}"
        return found[0]


def visit(api, address):
    return Page(api, api.get(address, headers=BROWSING, follow_redirects=True))


def upload(api, content, name="rows.csv"):
    """Send a data frame or a file's bytes from the front page."""
    content = content if isinstance(content, bytes) else content.to_csv(index=False).encode()
    return visit(api, "/").submit("Upload", file=(name, content))


def _values(form):
    values = {}
    for each in (each for each in form.all("input") if each["name"]):
        if each["type"] != "file" and (each["type"] not in ("checkbox", "radio") or "checked" in each.attributes):
            values.setdefault(each["name"], []).append(each["value"] or "")
    for each in form.all("select"):
        options = each.all("option")
        chosen = [option for option in options if "selected" in option.attributes] or options
        values.setdefault(each["name"], []).append(chosen[0]["value"])
    return values | {each["name"]: [each.raw_text.removeprefix("\n")] for each in form.all("textarea")}


def _offered(form, name):
    """None for a field that takes any text."""
    fields = [each for tag in ("input", "select", "textarea") for each in form.all(tag) if each["name"] == name]
    assert fields, f"the form has no field {name}"
    if fields[0].tag == "select":
        return [option["value"] for option in fields[0].all("option")]
    return [each["value"] for each in fields] if fields[0]["type"] in ("checkbox", "radio") else None
