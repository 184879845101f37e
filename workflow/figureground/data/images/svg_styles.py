"""Rewrites the colours of CSS Color 4 and 5 as the sRGB ones that resvg reads.

Works out an SVG's style sheets and CSS variables, of which resvg knows only the oldest part.
"""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import cssselect2
import tinycss2
from coloraide import Color

from figureground.data.images import limits
from figureground.data.images.limits import Broken
from figureground.data.images.svg_files import HREFS, SVG, href

#: A token or block of tinycss2.
Token = Any

FUNCTIONS = ("rgb", "rgba", "hsl", "hsla", "hwb", "lab", "lch", "oklab", "oklch", "color")
#: As a browser shows them on a light page.
WORDS = {"canvas": "white", "canvastext": "black", "currentcolor": "currentColor"}


def arguments(function: Token) -> list[list[Token]]:
    """Split at commas, without white space."""
    found: list[list[Token]] = [[]]
    for token in function.arguments:
        if token == ",":
            found.append([])
        elif token.type not in ("whitespace", "comment"):
            found[-1].append(token)
    return found


@lru_cache(4096)
def rewritten(value: str, is_dark: bool, is_colour: bool) -> str:
    """A property's value. If it `is_colour`, one that cannot be worked out raises ValueError."""
    tokens = tinycss2.parse_component_value_list(value, skip_comments=True)
    return "".join(_plain(token, is_dark, is_colour) for token in tokens)


def _plain(token: Token, is_dark: bool, is_colour: bool) -> str:
    if token.type == "ident" and is_colour:
        word = WORDS.get(token.lower_value, token.value)
        return _hex(Color(word)) if Color.match(word, fullmatch=True) else word
    if token.type != "function" or token.lower_name in ("url", "icc-color") or _is_css_3(token):
        return token.serialize()
    if token.lower_name == "light-dark" and len(sides := arguments(token)) == 2:
        return " ".join(_plain(part, is_dark, is_colour) for part in sides[is_dark])
    if token.lower_name == "color-mix":
        return _hex(_mixed(arguments(token), is_dark))
    if token.lower_name in FUNCTIONS or is_colour:
        return _hex(Color(token.serialize()))
    return f"{token.name}({''.join(_plain(part, is_dark, False) for part in token.arguments)})"


def _is_css_3(function: Token) -> bool:
    """Such a colour is left to resvg."""
    kinds = [" ".join(token.type for token in part) for part in arguments(function)]
    usual = {"rgb": (["number"] * 3, ["percentage"] * 3), "hsl": (["number"] + ["percentage"] * 2,)}
    name = function.lower_name.removesuffix("a")
    return kinds[:3] in usual.get(name, ()) and kinds[3:] in ([], ["number"])


def _mixed(parts: Sequence[Sequence[Token]], is_dark: bool) -> Color:
    words = tinycss2.serialize(parts[0][:1]).lower() == "in" and [t.serialize() for t in parts[0]]
    space, *hue = words[1:] if words else ["oklab"]
    colours, shares = [], []
    for part in parts[bool(words) :]:
        (colour,) = (token for token in part if token.type != "percentage")
        colours.append(Color(_plain(colour, is_dark, True)))
        shares.append(next((t.value / 100 for t in part if t.type == "percentage"), None))
    first, second = shares
    first = first if first is not None else 0.5 if second is None else 1 - second
    second = 1 - first if second is None else second
    if first + second <= 0:
        raise ValueError("no share")
    space = {"xyz": "xyz-d65"}.get(space, space)
    share = second / (first + second)
    mix = colours[0].mix(colours[1], share, space=space, hue=hue[0] if hue else "shorter")
    return mix.set("alpha", mix.alpha() * min(first + second, 1))


def _hex(colour: Color) -> str:
    return colour.convert("srgb").to_string(hex=True, fit="clip")


COLOURS = (
    *("fill", "stroke", "color", "stop-color", "flood-color", "lighting-color"),
    "background-color",
)
#: The media queries that hold for a drawing on a light screen, without their white space.
MEDIA = ("all", "screen", "(prefers-color-scheme:light)", "screenand(prefers-color-scheme:light)")
LONGEST = 10_000  # characters in a value, once variables are filled in

#: A property, its value, and whether it is marked as important.
Declaration = tuple[str, str, bool]


class _Undefined(Exception):
    """The name of a variable that has no value."""


def flatten(root: Element) -> None:
    """Give each element all its styles as its own, without variables and in sRGB."""
    _check_count(sum(1 for _ in root.iter()))
    _cascade(root)
    _Variables(root).fill_in(root, {})


def _check_count(elements: int) -> None:
    if elements > limits.SVG_ELEMENTS:
        raise Broken(f"over the limit of {limits.SVG_ELEMENTS:,} elements; export it as PNG")


def _cascade(root: Element) -> None:
    matcher = cssselect2.Matcher()
    for sheet in root.iter(f"{SVG}style"):
        if sheet.get("type", "text/css") in ("text/css", ""):
            for rule in _rules(tinycss2.parse_stylesheet(sheet.text or "", True, True)):
                with suppress(cssselect2.SelectorError):  # a browser skips the rule too
                    for selector in cssselect2.compile_selector_list(rule.prelude):
                        matcher.add_selector(selector, _parsed(tinycss2.serialize(rule.content)))
        sheet.text = ""
    for node in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
        found = [each for *_, pseudo, block in matcher.match(node) if not pseudo for each in block]
        found += _parsed(node.etree_element.get("style", ""))
        if found:
            found.sort(key=lambda declaration: declaration[2])
            node.etree_element.set("style", ";".join(f"{key}:{value}" for key, value, _ in found))


def _rules(rules: Sequence[Any]) -> Iterator[Any]:
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.content and _holds(rule):
            yield from _rules(tinycss2.parse_rule_list(rule.content, True, True))


def _holds(rule: Any) -> bool:
    condition = "".join(tinycss2.serialize(rule.prelude).lower().split())
    if rule.lower_at_keyword == "media":
        return any(query.removeprefix("only") in MEDIA for query in condition.split(","))
    return rule.lower_at_keyword in ("supports", "layer") and not condition.startswith("not(")


@lru_cache(4096)
def _parsed(block: str) -> tuple[Declaration, ...]:
    return tuple(
        (
            each.name if each.name.startswith("--") else each.lower_name,
            tinycss2.serialize(each.value).strip(),
            each.important,
        )
        for each in tinycss2.parse_blocks_contents(block, True, True)
        if each.type == "declaration"
    )


class _Variables:
    """What a <use> shows inherits that element's variables, so each gets a copy of its own."""

    def __init__(self, root: Element) -> None:
        self.count = 0
        self.targets: dict[str, Element] = {}
        self.copies = Element(f"{SVG}defs")
        if any("var(" in value.lower() for e in root.iter() for value in e.attrib.values()):
            used = {href(element) for element in root.iter(f"{SVG}use")}
            named = ((f"#{element.get('id')}", element) for element in root.iter())
            self.targets = {link: copy.deepcopy(e) for link, e in named if link in used}
        self.root = root

    def fill_in(self, element: Element, inherited: Mapping[str, str], strict: bool = True) -> None:
        self.count += 1
        _check_count(self.count)
        strict &= f"#{element.get('id')}" not in self.targets  # its copies are checked
        known = _restyle(element, inherited, strict)
        if element.tag == f"{SVG}use" and (target := self.targets.get(href(element))) is not None:
            own = copy.deepcopy(target)
            own.set("id", name := f"figureground-copy-{self.count}")
            element.attrib.pop(HREFS[0], None)
            element.set(HREFS[1], f"#{name}")
            self.fill_in(own, known, strict)
            for inner in list(own.iter())[1:]:
                inner.attrib.pop("id", None)  # links to it lead to the original
            self.copies.append(own)
        if element.tag not in (f"{SVG}foreignObject", f"{SVG}metadata"):
            for child in element:
                self.fill_in(child, known, strict)
        if element is self.root and len(self.copies):
            SubElement(element, self.copies.tag).extend(self.copies)


def _restyle(element: Element, inherited: Mapping[str, str], strict: bool) -> Mapping[str, str]:
    """Rewrites one element's values, and returns the variables that its children inherit."""
    declared: dict[str, str] = {}
    for key, value, _ in _parsed(element.get("style", "")):
        if value:
            declared.pop(key, None)  # the order counts, where `font` sets `font-size`
            declared[key] = value
    own = {key: value for key, value in declared.items() if key.startswith("--")}
    known = {**inherited, **own} if own else inherited
    if own:
        raw, known = known, {key: value for key, value in inherited.items() if key not in own}
        for key in own:
            with suppress(_Undefined):
                known[key] = _substituted(own[key], raw, (key,))
    if scheme := declared.get("color-scheme"):
        known = {**known, "color-scheme": scheme}
    for key, value in list(element.attrib.items()):
        if key != "style" and (key in COLOURS or value.lstrip().startswith("var(")):
            del element.attrib[key]
            if plain := _value(key, value, known, strict and key not in declared):
                element.set(key, plain)
    if "style" in element.attrib:
        values = (
            (key, _value(key, declared[key], known, strict)) for key in declared if key not in own
        )
        element.set("style", ";".join(f"{key}:{value}" for key, value in values if value))
    return known


def _value(key: str, value: str, known: Mapping[str, str], strict: bool) -> str:
    """Empty for one that is left out."""
    scheme = known.get("color-scheme", "")
    try:
        value = _substituted(value, known, ())
        if key not in COLOURS and key != "filter":
            return value
        return rewritten(value, "dark" in scheme and "light" not in scheme, key in COLOURS)
    except _Undefined as name:
        problem = f"its {key} is var({name}), which it does not define; define it"
    except ValueError:
        problem = f"its {key} '{value[:60]}' cannot be worked out; write that colour as #rrggbb"
    if strict and key in COLOURS[:-1]:
        raise Broken(problem)
    return ""


def _substituted(value: str, known: Mapping[str, str], within: tuple[str, ...]) -> str:
    if "var(" not in value.lower():
        return value
    tokens = tinycss2.parse_component_value_list(value, skip_comments=True)
    filled = "".join(_token(token, known, within) for token in tokens)
    if len(filled) > LONGEST or len(within) > 16:
        raise Broken("its CSS variables are nested too deeply; export it as PNG")
    return filled


def _token(token: Token, known: Mapping[str, str], within: tuple[str, ...]) -> str:
    if token.type != "function":
        return token.serialize()
    inner = tinycss2.serialize(token.arguments)
    if token.lower_name != "var":
        return f"{token.name}({_substituted(inner, known, within)})"
    name, comma, fallback = (part.strip() for part in inner.partition(","))
    if name in known and name not in within:
        with suppress(_Undefined):
            return _substituted(known[name], known, (*within, name))
    if not comma:
        raise _Undefined(name)
    return _substituted(fallback, known, within)
