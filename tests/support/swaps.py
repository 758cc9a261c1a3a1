"""Stage and swap tables by name, in one session."""


def named(session, name):
    return session.engine.relation(None, None, name)


def stage(session, name, select="select 2 as id", kind="table"):
    session.create(named(session, name).aside("new"), kind, select)


def swap(session, *names, **how):
    for name in names:
        session.swap(named(session, name).aside("new"), named(session, name), **how)


def swap_together(session, *names):
    with session.transaction():
        session.lock_for_swap(named(session, name) for name in names)
        swap(session, *names)
