"""The XML inside an XMP packet, as a list of properties that can be read, changed and removed."""

from collections.abc import Iterator
from typing import Any
from xml.dom import minidom
from xml.parsers.expat import ExpatError

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_XMLNS = "http://www.w3.org/2000/xmlns/"
_DEEPEST = 64  # levels of elements; minidom writes them by recursion

Node = Any  # minidom's attributes, elements and text have no common type


def _elements(node: Node) -> list[Node]:
    return [child for child in node.childNodes if child.nodeType == child.ELEMENT_NODE]


def _attributes(element: Node) -> list[Node]:
    return [node for node in element.attributes.values() if node.namespaceURI != _XMLNS]


def _is_rdf(node: Node, name: str) -> bool:
    return bool(node.namespaceURI == RDF and node.localName == name)


def _remove(node: Node) -> None:
    if node.nodeType == node.ATTRIBUTE_NODE:
        node.ownerElement.removeAttributeNode(node)
    else:
        node.parentNode.removeChild(node)


def _words(node: Node) -> Iterator[str]:
    if node.namespaceURI != RDF and node.localName:
        yield node.localName
    if node.nodeType == node.ELEMENT_NODE:
        for part in (*_attributes(node), *node.childNodes):
            yield from _words(part)
    else:
        yield node.nodeValue


class Property:
    """A property of the picture, or an item of a list. Either an attribute or an element."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._is_attribute = node.nodeType == node.ATTRIBUTE_NODE
        self.namespace: str = node.namespaceURI or ""
        self.name: str = node.localName

    @property
    def value(self) -> str:
        """Of a simple property."""
        return "".join(child.nodeValue or "" for child in self._node.childNodes).strip()

    @value.setter
    def value(self, text: str) -> None:
        if self._is_attribute:
            self._node.value = text
        else:
            self._node.childNodes[:] = []
            self._node.appendChild(self._node.ownerDocument.createTextNode(text))

    @property
    def text(self) -> str:
        """Every name and value in it, in order."""
        return " ".join(_words(self._node))

    @property
    def size(self) -> int:
        """The bytes that it adds to a packet."""
        node = self._node
        if not self._is_attribute:
            return len(node.toxml().encode())
        holder = node.ownerDocument.createElement("a")
        holder.setAttribute(node.name, node.value)
        return len(holder.toxml().encode()) - len("<a/>")

    def items(self) -> list["Property"]:
        lists = [] if self._is_attribute else _elements(self._node)
        return [Property(item) for one in lists for item in _elements(one) if _is_rdf(item, "li")]

    def remove(self) -> None:
        _remove(self._node)


class Packet:
    def __init__(self, document: minidom.Document) -> None:
        self._document = document

    @classmethod
    def parse(cls, packet: bytes) -> "Packet | None":
        """None if it is not XML, or is nothing like XMP. No reader gets anything from those."""
        try:
            document = minidom.parseString(packet.rstrip(b"\0").strip())
        except (ExpatError, LookupError, ValueError, RecursionError):  # or a strange encoding
            return None
        level = _elements(document)
        for _ in range(_DEEPEST):
            level = [child for element in level for child in _elements(element)]
        return None if level or document.doctype else cls(document)

    def _descriptions(self) -> list[Node]:
        roots = self._document.getElementsByTagNameNS(RDF, "RDF")[:1]
        return [node for root in roots for node in _elements(root) if _is_rdf(node, "Description")]

    def properties(self) -> list[Property]:
        return [
            Property(node)
            for holder in self._descriptions()
            for node in (*_attributes(holder), *_elements(holder))
            if node.namespaceURI != RDF
        ]

    def keep_only_properties(self) -> None:
        """Remove the rest, such as comments, the subject's address and the toolkit's name."""
        descriptions = self._descriptions()
        frame, wanted = set(), {found._node for found in self.properties()}
        for node in descriptions:
            while node:
                frame.add(node)
                node = node.parentNode
        for holder in frame or {self._document}:
            attributes = _attributes(holder) if holder.attributes else []
            for node in (*attributes, *holder.childNodes):
                if node not in frame and node not in wanted and node.nodeName != "xpacket":
                    _remove(node)
        for holder in descriptions:
            holder.setAttributeNS(RDF, f"{holder.prefix or 'rdf'}:about", "")

    def descriptions(self) -> list[bytes]:
        """Each with the namespaces that it inherits, so that it can move to another packet."""
        for holder in self._descriptions():
            above = holder.parentNode
            while above is not self._document:
                for node in above.attributes.values():
                    if node.namespaceURI == _XMLNS and not holder.hasAttribute(node.name):
                        holder.setAttributeNS(_XMLNS, node.name, node.value)
                above = above.parentNode
        return [holder.toxml().encode() for holder in self._descriptions()]

    def __bytes__(self) -> bytes:
        return "".join(node.toxml() for node in self._document.childNodes).encode()
