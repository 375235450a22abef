from tenon_sdk import HostError, channel, config, define_event, define_point, host, tool

define_point("draft")
define_event("probed")
channel("news")


def make_call(method, params):
    try:
        return getattr(host, method)(**params)
    except HostError as error:
        return str(error)


@tool(**config(options={}).options)
def probe(calls: list):
    """Makes calls."""
    return [make_call(*each) for each in calls]
