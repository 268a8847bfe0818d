"""Numbers as a reader wants them."""


def figure(value: float, digits: int = 3) -> str:
    """To a few significant digits, with a true minus sign, and an exponent only for the very large or small."""
    if 10**digits - 0.5 <= abs(value) < 1e9:
        return f"{value:,.0f}".replace("-", "−")
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    return (f"{mantissa}e{int(exponent)}" if exponent else mantissa).replace("-", "−")


def percent(share: float) -> str:
    """Never rounded to none or all, unless it is that."""
    if 1e-9 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{round(100 * share)}%".replace("-", "−")
