"""Settings for an emulator that runs nothing but tests."""

# mypy: disable-error-code="import-not-found"

import patches

# The other core runs another test.
patches.WHEN_OPENED.append(lambda connection: connection.execute("SET threads = 1"))
# A test reads a result at once, and each one that is kept slows the next statement.
patches.RESULTS_KEPT, patches.RESULT_SECONDS = 50, 20
