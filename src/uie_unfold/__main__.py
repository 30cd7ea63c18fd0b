from uie_unfold.cli import main

main()
