from hookwatch_cli.main import main

main()
