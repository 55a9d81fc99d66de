from metaballs.cli.main import main

main()
