"""The webhook's server, from the outside in.

run                starts and stops it all
http/listener      accepts connections, and bounds their number
http/connection    uvicorn's HTTP, with deadlines
http/app           the routes
http/body          reads and writes bodies, and bounds their memory
turns              lets ordinary reviews pass costly ones
admission          request bytes in, reply out: no HTTP from here on
review             the AdmissionReview, in and out
size               tells a review that is too large to plan
mutate, validate   the handlers
plans              the planner, with a small cache
"""
