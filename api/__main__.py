from threadkeep.cli.app import main

main()
