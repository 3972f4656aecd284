from fxpatch.cli import main

main()
