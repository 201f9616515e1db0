"""The options of the checks, for each command that flags segments."""

from typing import Annotated

from cyclopts import Group, Parameter

from mtgauge.checks.options import CheckOptions

CheckFlags = Annotated[CheckOptions, Parameter(name="*", group=Group("Checks", sort_key=4))]
USUAL_CHECKS = CheckOptions()
