"""Shell text with blanks."""

from string import Template


class Text(Template):
    """`@name` is a blank, since a shell has its own uses for `$` and for braces.

    `@tool` stands before a program that the wrapper itself needs, and finds it whatever PATH is.
    """

    delimiter = "@"

    def fill(self, **values: object) -> str:
        return self.safe_substitute(values)  # which leaves "$@" alone
