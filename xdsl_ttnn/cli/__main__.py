import sys

from xdsl_ttnn.cli import main

sys.exit(main())
