"""Rewrites an SVG's style sheets, CSS variables and newer colours in the plain form resvg reads."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2
from tinycss2 import color4

from figureground.data.images.limits import Broken

SVG = "{http://www.w3.org/2000/svg}"
HREFS = ("href", "{http://www.w3.org/1999/xlink}href")

#: The properties that hold a colour.
COLOURS = ("fill", "stroke", "color", "stop-color", "flood-color", "lighting-color")
#: Colour words that resvg does not know, as a browser shows them on a light page.
WORDS = {"canvas": "white", "canvastext": "black", "currentcolor": "currentColor"}
#: The functions of the property `filter` that hold no colour.
FILTERS = (
    *("blur", "brightness", "contrast", "grayscale", "hue-rotate"),
    *("invert", "opacity", "saturate", "sepia"),
)
#: The media queries that hold for a drawing on a light screen, without their white space.
MEDIA = ("all", "screen", "(prefers-color-scheme:light)", "screenand(prefers-color-scheme:light)")
LONGEST = 10_000  # characters in a value, once variables are filled in

#: A token or block of tinycss2.
Token = Any
#: A property, its value, and whether it is marked as important.
Declaration = tuple[str, str, bool]
#: The CSS variables in force at an element, and its `color-scheme`.
Scope = Mapping[str, str]


def href(element: Element) -> str:
    return next((element.attrib[key].strip() for key in HREFS if key in element.attrib), "")


def flatten(root: Element) -> None:
    """Give each element all its styles as its own, without variables and with colours in hex."""
    _cascade(root)
    scopes = dict(_restyle(root, {}))
    by_link = {f"#{element.get('id')}": scope for element, scope in scopes.items()}
    for use in root.iter(f"{SVG}use"):  # what it shows would inherit the variables of the <use>
        if href(use) in by_link and scopes.get(use, {}).items() - by_link[href(use)].items():
            raise Broken("a <use> sets CSS variables for what it shows; export it as PNG")


def _cascade(root: Element) -> None:
    """Move the rules of the style sheets into the `style` of the elements that they match."""
    matcher = cssselect2.Matcher()
    for sheet in root.iter(f"{SVG}style"):
        if sheet.get("type", "text/css") in ("text/css", ""):
            for rule in _rules(tinycss2.parse_stylesheet(sheet.text or "", True, True)):
                block = _declarations(tinycss2.serialize(rule.content))
                with suppress(cssselect2.SelectorError):  # a browser skips the rule too
                    for selector in cssselect2.compile_selector_list(rule.prelude):
                        matcher.add_selector(selector, block)
        sheet.text = ""
    for node in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
        found = [each for *_, pseudo, block in matcher.match(node) if not pseudo for each in block]
        found += _declarations(node.etree_element.get("style", ""))
        if found:
            found.sort(key=lambda declaration: declaration[2])
            node.etree_element.set("style", ";".join(f"{key}:{value}" for key, value, _ in found))


def _rules(rules: Sequence[Any]) -> Iterator[Any]:
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and _holds(rule) and rule.content:
            yield from _rules(tinycss2.parse_rule_list(rule.content, True, True))


def _holds(rule: Any) -> bool:
    """Whether the rules inside an at-rule apply."""
    condition = "".join(tinycss2.serialize(rule.prelude).lower().split())
    if rule.lower_at_keyword == "import" and "font" not in condition:
        raise Broken("its style sheet is another file; put that in a <style> element")
    if rule.lower_at_keyword == "media":
        if "width" in condition or "height" in condition:
            raise Broken("its styles depend on the size of the screen; export it as PNG")
        return any(query.removeprefix("only") in MEDIA for query in condition.split(","))
    return rule.lower_at_keyword in ("supports", "layer") and not condition.startswith("not(")


@lru_cache(4096)
def _declarations(block: str) -> tuple[Declaration, ...]:
    found: list[Declaration] = []
    for each in tinycss2.parse_blocks_contents(block, True, True):
        if each.type == "declaration":
            key = each.name if each.name.startswith("--") else each.lower_name
            value = tinycss2.serialize(each.value).strip()
            # Figma writes each wide-gamut colour after its sRGB equivalent, which is kept.
            has_fallback = value.startswith("color(display-p3") and found and found[-1][0] == key
            if value and not has_fallback:
                found.append((key, value, each.important))
    return tuple(found)


def _restyle(element: Element, inherited: Scope) -> Iterator[tuple[Element, Scope]]:
    """Rewrite the values of an element and its descendants, and yield the scope of each."""
    declared: dict[str, str] = {}
    for key, value, _ in _declarations(element.get("style", "")):
        declared.pop(key, None)  # the order counts, where `font` sets `font-size`
        declared[key] = value
    scoped = [key for key in declared if key.startswith("--") or key == "color-scheme"]
    own = {key: declared.pop(key) for key in scoped}
    scope = {**inherited, **own}
    for key, value in own.items():  # a variable is worked out where it is declared
        with suppress(KeyError):
            scope[key] = _substituted(value, scope)
    for key, value in list(element.attrib.items()):
        if key in COLOURS and key in declared:
            del element.attrib[key]
        elif key in COLOURS or value.lstrip().startswith("var("):
            element.set(key, _plain(key, value, scope))
    if "style" in element.attrib:
        element.set("style", ";".join(f"{k}:{_plain(k, v, scope)}" for k, v in declared.items()))
    yield element, scope
    if element.tag not in (f"{SVG}foreignObject", f"{SVG}metadata"):
        for child in element:
            yield from _restyle(child, scope)


def _plain(key: str, value: str, scope: Scope) -> str:
    scheme = scope.get("color-scheme", "")
    try:
        value = _substituted(value, scope)
        if key not in (*COLOURS, "background-color", "filter"):
            return value
        return _in_hex(value, is_dark="dark" in scheme and "light" not in scheme)
    except KeyError as error:
        if key not in COLOURS:  # as in a browser, the property is then inherited
            return "inherit"
        problem = f"its {key} is var({error.args[0]}), which it does not define; define it"
    except ValueError:
        problem = f"its {key} '{value[:60]}' cannot be worked out; write that colour as #rrggbb"
    raise Broken(problem)


def _substituted(value: str, scope: Scope) -> str:
    """`value` with its variables filled in. Raises KeyError for one that is not defined."""
    if "var(" not in value.lower():
        return value
    filled = ""
    for token in tinycss2.parse_component_value_list(value, skip_comments=True):
        if token.type != "function":
            filled += token.serialize()
        elif token.lower_name != "var":
            filled += f"{token.name}({_substituted(tinycss2.serialize(token.arguments), scope)})"
        else:
            name, comma, fallback = tinycss2.serialize(token.arguments).partition(",")
            name = name.strip()
            filled += _substituted(fallback if comma and name not in scope else scope[name], scope)
        if len(filled) > LONGEST:
            raise Broken("its CSS variables are nested too deeply; export it as PNG")
    return filled.strip()


@lru_cache(4096)
def _in_hex(value: str, is_dark: bool) -> str:
    """`value` with each colour as #rrggbbaa. Raises ValueError for one that is not in sRGB."""
    tokens = tinycss2.parse_component_value_list(value, skip_comments=True)
    return "".join(_token_in_hex(token, is_dark) for token in tokens).strip()


def _token_in_hex(token: Token, is_dark: bool) -> str:
    if token.type == "ident" and token.lower_value in WORDS:
        return WORDS[token.lower_value]
    colour = color4.parse_color(token) if token.type in ("ident", "function") else None
    if isinstance(colour, color4.Color) and colour.space in ("srgb", "hsl", "hwb"):
        channels = (*colour.to("srgb").coordinates, colour.alpha)
        return "#" + "".join(f"{int(255 * min(max(c or 0, 0), 1) + 0.5):02x}" for c in channels)
    if token.type != "function" or token.lower_name in ("url", "icc-color", *FILTERS):
        return token.serialize()
    if token.lower_name == "drop-shadow":
        return f"drop-shadow({_in_hex(tinycss2.serialize(token.arguments), is_dark)})"
    if token.lower_name == "light-dark":
        comma = token.arguments.index(",")
        side = token.arguments[comma + 1 :] if is_dark else token.arguments[:comma]
        return _in_hex(tinycss2.serialize(side), is_dark)
    raise ValueError(token.name)
