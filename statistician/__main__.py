from statistician.cli import main

main()
