from _cohist_command import main

main()
