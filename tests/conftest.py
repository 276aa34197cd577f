import gc

gc.set_threshold(100_000)  # the compiler leaves millions of objects, and searching them takes a twentieth of the time
