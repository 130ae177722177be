"""What belongs to a package, and so is read-only here."""

from wakeful.pages.widgets import literal, session


def of(noun: str) -> dict[str, str]:
    """The package of each that has one, by name."""
    return {
        owned.removeprefix(f"{noun}/"): package["name"]
        for package in session.offered("package/list")
        for owned in package["owns"]
        if owned.startswith(f"{noun}/")
    }


def notice(package: str, still: str = "") -> None:
    """`still` is what can be done here all the same."""
    can = f" You can {still} here." if still else ""
    literal.alert(f'It belongs to the package "{package}".{can} To change it, change its file there.', "info")
