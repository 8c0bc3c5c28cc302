# Writes INPUT to OUTPUT as a C string called SYMBOL.
file(READ "${INPUT}" bytes HEX)
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "'\\\\x\\1'," bytes "${bytes}")
file(WRITE "${OUTPUT}" "#include \"config/built_in.h\"\nconst char ${SYMBOL}[] = {${bytes} 0};\n")
