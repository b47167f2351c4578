from fanfold_hotpath.segments import Source

class Sources:
    members: list[Source]
