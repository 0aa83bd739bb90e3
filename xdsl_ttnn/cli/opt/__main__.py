import sys

from xdsl_ttnn.cli.opt import main

sys.exit(main())
